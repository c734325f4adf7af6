"""Every command as a method, written once for both kinds of governor."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Generic, TypeVar, Unpack

from ._fields import Action, Amount, Money, Page, Vote
from ._json import amount_text, given_fields

OutcomeT = TypeVar("OutcomeT")
AnswerT = TypeVar("AnswerT")


class Commands(ABC, Generic[OutcomeT, AnswerT]):
    def authorize(self, id: str | None = None, **action: Unpack[Action]) -> OutcomeT:
        """Decides, and holds the money if it may proceed. A refusal is an outcome, not an error."""
        return self._action("authorize", id=id, **action)

    def claim(self, id: str) -> OutcomeT:
        """Takes a held action for execution, once."""
        return self._action("claim", id=id)

    def attempt(self, id: str, *, intent_key: str | None = None) -> OutcomeT:
        """Claims a held action, and records that it is about to run. `spend` does this for you."""
        return self._action("attempt", id=id, intent_key=intent_key)

    def observe(
        self, id: str, state: str, *, by: str | None = None, amount: Amount | None = None
    ) -> OutcomeT:
        """Records an attempt as `applied`, `partial`, `absent` or `unknown`. `by` is an operator."""
        seen = {"state": state, "amount": None if amount is None else amount_text("amount", amount)}
        source = "adapter" if by is None else "operator"
        return self._action("observe", id=id, source=source, by=by, observation=seen)

    def settle(
        self,
        id: str,
        amount: Amount | None = None,
        *,
        amount_atomic: int | None = None,
        estimated: bool = False,
        quantities: Mapping[str, int] | None = None,
    ) -> OutcomeT:
        """Records what the action cost and used. What is left out stays as held."""
        return self._action(
            "settle",
            id=id,
            amount=amount,
            amount_atomic=amount_atomic,
            estimated=estimated,
            quantities=quantities,
        )

    def void(self, id: str) -> OutcomeT:
        """Frees a hold, or withdraws a pending action."""
        return self._action("void", id=id)

    def dispute(self, id: str) -> OutcomeT:
        """Marks a settlement against its counterparty."""
        return self._action("dispute", id=id)

    def import_(self, id: str | None = None, *, source: str, **action: Unpack[Action]) -> OutcomeT:
        """Records an action that the tool `source` allowed, so that it counts. It needs `asset`."""
        request = given_fields({"id": id, **action})
        return self._action("import", request=request, source=source)

    def refund(
        self, id: str, *, key: str | None = None, by: str | None = None, **money: Unpack[Money]
    ) -> OutcomeT:
        """Gives back a settlement's money, by default all. The same `key` again changes nothing."""
        return self._action("refund", id=id, key=key, by=by, **money)

    def approve(self, id: str, *, by: str | None = None, **vote: Unpack[Vote]) -> OutcomeT:
        """Votes for a pending action. On a server, `by` is the token's name."""
        return self._action("approve", id=id, by=by or "", **vote)

    def deny(self, id: str, *, by: str | None = None, **vote: Unpack[Vote]) -> OutcomeT:
        """Refuses a pending action."""
        return self._action("deny", id=id, by=by or "", **vote)

    def show(self, id: str) -> OutcomeT:
        """The action as it stands."""
        return self._action("show", id=id)

    def record(
        self, id: str, *, profile: str | None = None, audience: str | None = None
    ) -> AnswerT:
        """The action's AEGS Decision Record."""
        return self._answer("record", id=id, profile=profile, audience=audience)

    def status(self, **action: Unpack[Action]) -> AnswerT:
        """The `envelopes` that an action would touch."""
        return self._answer("status", **action)

    def overview(self) -> AnswerT:
        """Every envelope's use, the holds, the queue and the latest alerts."""
        return self._answer("overview")

    def reviews(self, **page: Unpack[Page]) -> AnswerT:
        """What waits for a person, the most urgent first."""
        return self._answer("reviews", **page)

    def holds(self, **page: Unpack[Page]) -> AnswerT:
        """What is held, the oldest first."""
        return self._answer("holds", **page)

    def attempts(self, **page: Unpack[Page]) -> AnswerT:
        """The attempts whose effect is not known, the oldest first, as `open`."""
        return self._answer("attempts", **page)

    def alerts(self, **page: Unpack[Page]) -> AnswerT:
        """Alerts, the oldest first."""
        return self._answer("alerts", **page)

    def agents(self, **page: Unpack[Page]) -> AnswerT:
        """The registered agents."""
        return self._answer("agents", **page)

    def intents(self, **page: Unpack[Page]) -> AnswerT:
        """The declared intents, and what has been spent under each."""
        return self._answer("intents", **page)

    def register_agent(
        self,
        agent: str,
        *,
        parent: str | None = None,
        team: str | None = None,
        max_amount: Amount | None = None,
        expires: datetime | str | None = None,
        capabilities: Sequence[Mapping[str, Any]] | None = None,
        labels: Mapping[str, str] | None = None,
        by: str | None = None,
    ) -> AnswerT:
        """Registers an agent, or replaces its limits."""
        return self._answer(
            "register_agent",
            agent=agent,
            parent=parent,
            team=team,
            max_amount=max_amount,
            expires=expires,
            capabilities=capabilities,
            labels=labels,
            by=by,
        )

    def suspend_agent(self, agent: str, *, by: str | None = None) -> AnswerT:
        """Escalates all that the agent and its delegates ask for."""
        return self._answer("suspend_agent", agent=agent, by=by)

    def resume_agent(self, agent: str, *, by: str | None = None) -> AnswerT:
        """Ends a suspension."""
        return self._answer("resume_agent", agent=agent, by=by)

    def revoke_agent(self, agent: str, *, by: str | None = None) -> AnswerT:
        """Rejects all that the agent and its delegates ask for, for good."""
        return self._answer("revoke_agent", agent=agent, by=by)

    def declare_intent(
        self,
        intent: str,
        *,
        agent: str | None = None,
        purpose: str | None = None,
        channel: str | None = None,
        total: Amount | None = None,
        max_amount: Amount | None = None,
        resources: Sequence[str] | None = None,
        asset: str | None = None,
        expires: datetime | str | None = None,
        by: str | None = None,
    ) -> AnswerT:
        """Says what an agent is sent to do."""
        return self._answer(
            "declare_intent",
            intent=intent,
            agent=agent,
            purpose=purpose,
            channel=channel,
            total=total,
            max_amount=max_amount,
            resources=resources,
            asset=asset,
            expires=expires,
            by=by,
        )

    def revoke_intent(self, intent: str, *, by: str | None = None) -> AnswerT:
        """Rejects whatever is asked under this intent from now on."""
        return self._answer("revoke_intent", intent=intent, by=by)

    def grant(
        self,
        grant: str,
        *,
        envelope: str,
        channel: str | None = None,
        bucket: str | None = None,
        limit: Amount | int | None = None,
        extra: Amount | int | None = None,
        expires: datetime | str | None = None,
        by: str | None = None,
        reason: str | None = None,
    ) -> AnswerT:
        """Gives one bucket of an envelope a `limit` of its own, or an `extra`."""
        figures = {
            name: str(figure) if type(figure) is int else amount_text(name, figure)
            for name, figure in {"limit": limit, "extra": extra}.items()
            if figure is not None
        }
        return self._answer(
            "grant",
            grant=grant,
            envelope=envelope,
            channel=channel,
            bucket=bucket,
            expires=expires,
            by=by,
            reason=reason,
            **figures,
        )

    def revoke_grant(
        self, grant: str, *, by: str | None = None, reason: str | None = None
    ) -> AnswerT:
        """Ends a grant. What was spent under it stays counted."""
        return self._answer("revoke_grant", grant=grant, by=by, reason=reason)

    def grants(self, **page: Unpack[Page]) -> AnswerT:
        """The grants, with who gave each and why."""
        return self._answer("grants", **page)

    def freeze(self, reason: str | None = None, *, by: str | None = None) -> AnswerT:
        """Rejects every action until `thaw`."""
        return self._answer("freeze", reason=reason, by=by)

    def thaw(self, reason: str | None = None, *, by: str | None = None) -> AnswerT:
        """Ends a freeze."""
        return self._answer("thaw", reason=reason, by=by)

    def apply(self, policy: Mapping[str, Any], *, by: str | None = None) -> AnswerT:
        """Puts a policy in force."""
        return self._answer("apply", policy=policy, by=by)

    def reset_clock(self, reason: str | None = None, *, by: str | None = None) -> AnswerT:
        """Brings the ledger's time back to the clock's."""
        return self._answer("reset_clock", reason=reason, by=by)

    @abstractmethod
    def _action(self, command: str, /, **fields: object) -> OutcomeT: ...

    @abstractmethod
    def _answer(self, command: str, /, **fields: object) -> AnswerT: ...
