//! What waits for the committer, handed over in groups of even size.

use crate::lock;
use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

pub(crate) struct Queue<T> {
    line: Mutex<Line<T>>,
    long_enough: Condvar,
    capacity: usize,
}

struct Line<T> {
    items: VecDeque<T>,
    /// The length at which to wake the taker, while it sleeps.
    awaited: Option<usize>,
    closed: bool,
}

impl<T> Queue<T> {
    /// The most commands in one transaction, which bounds how long other processes wait.
    const MAX_GROUP: usize = 256;

    pub(crate) fn new(capacity: usize) -> Self {
        let line = Line { items: VecDeque::new(), awaited: None, closed: false };
        Self { line: Mutex::new(line), long_enough: Condvar::new(), capacity }
    }

    /// Gives `false` if there is no room.
    #[must_use]
    pub(crate) fn push(&self, item: T) -> bool {
        let mut line = lock(&self.line);
        if line.items.len() >= self.capacity {
            return false;
        }
        line.items.push_back(item);
        let is_awaited = line.awaited == Some(line.items.len());
        drop(line);
        if is_awaited {
            self.long_enough.notify_one();
        }
        true
    }

    pub(crate) fn len(&self) -> usize {
        lock(&self.line).items.len()
    }

    /// Lets the taker end, once it has taken what is left.
    pub(crate) fn close(&self) {
        lock(&self.line).closed = true;
        self.long_enough.notify_one();
    }

    /// The next group, or `None` once the queue is closed and empty.
    ///
    /// The callers just `answered` are likely to come again, so it waits up to `patience` for half
    /// of all callers. One half then commits while the other is served, and no sync goes to a few.
    pub(crate) fn take(&self, answered: usize, patience: Duration) -> Option<Vec<T>> {
        let is_short = |line: &mut Line<T>| !line.closed && Some(line.items.len()) < line.awaited;
        let mut line = lock(&self.line);
        line.awaited = Some(Self::MAX_GROUP.min(line.items.len().midpoint(answered)));
        (line, _) = (self.long_enough.wait_timeout_while(line, patience, is_short))
            .unwrap_or_else(PoisonError::into_inner);
        line.awaited = Some(1);
        line = self.long_enough.wait_while(line, is_short).unwrap_or_else(PoisonError::into_inner);
        line.awaited = None;
        let length = Self::MAX_GROUP.min(line.items.len());
        (length > 0).then(|| line.items.drain(..length).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::thread;

    const FOR_EVER: Duration = Duration::from_secs(3600);

    fn holding(items: std::ops::Range<usize>) -> Queue<usize> {
        let queue = Queue::new(300);
        items.for_each(|item| assert!(queue.push(item)));
        queue
    }

    fn until_awaited(queue: &Queue<usize>, length: usize) {
        while lock(&queue.line).awaited != Some(length) {
            thread::yield_now();
        }
    }

    #[test]
    fn a_lone_caller_waits_for_nobody() {
        assert_eq!(holding(0..1).take(1, FOR_EVER), Some(vec![0]));
    }

    #[test]
    fn a_few_wait_for_half_of_all_callers() {
        let queue = holding(0..2);
        thread::scope(|scope| {
            let taker = scope.spawn(|| queue.take(8, FOR_EVER));
            until_awaited(&queue, 5);
            (2..5).for_each(|item| assert!(queue.push(item)));
            assert_eq!(taker.join().unwrap(), Some(vec![0, 1, 2, 3, 4]));
        });
    }

    #[test]
    fn callers_who_do_not_come_again_are_given_up() {
        let queue = holding(0..0);
        thread::scope(|scope| {
            let taker = scope.spawn(|| queue.take(8, Duration::from_millis(1)));
            until_awaited(&queue, 1);
            assert!(queue.push(7));
            assert_eq!(taker.join().unwrap(), Some(vec![7]));
        });
    }

    #[test]
    fn a_full_queue_refuses_and_a_closed_one_is_emptied_in_order() {
        let queue = holding(0..300);
        assert!(!queue.push(300));
        queue.close();
        let groups: Vec<_> = std::iter::from_fn(|| queue.take(256, FOR_EVER)).collect();
        assert_eq!(groups, [Vec::from_iter(0..256), Vec::from_iter(256..300)]);
    }
}
