//! The policies that ship.

use crate::load;
use outlay_config::{STARTER_POLICY, STRICT_POLICY};

#[test]
fn the_digest_ignores_comments_and_layout_but_not_a_limit() {
    for policy in [STARTER_POLICY, STRICT_POLICY] {
        let governor = load(policy).unwrap();
        let bare: Vec<_> = policy.lines().map(|line| line.split('#').next().unwrap()).collect();
        for same in [bare.join("\r\n\r\n"), format!("{:#}", governor.document())] {
            assert_eq!(load(&same).unwrap().digest(), governor.digest());
        }
        let looser = policy.replace("limit: 25,", "limit: 25.000001,");
        assert_ne!(load(&looser).unwrap().digest(), governor.digest());
    }
}
