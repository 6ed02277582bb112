from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from approvals.access import scoped
from approvals.errors import Refused
from approvals.management import base
from approvals.models import Person
from approvals.models.accounts import INVITATION_LIFE
from approvals.notifications import account_mail
from approvals.policy import people, roster
from toolcontrol import environment


class Command(base.Command):
    help = "The people who can sign in."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(required=True, dest="action")
        self.action(actions, "list", self.show, "List people and their access.")
        invite = self.action(actions, "invite", self.invite, "Print a one-use link, and mail it if a server is set.")
        invite.add_argument("email", metavar="EMAIL")
        invite.add_argument("--level", choices=Person.Level.values, default="approver", help="Default: approver.")
        recover = self.action(
            actions,
            "recover",
            self.recover,
            "Let someone back in: reactivate them, remove their password and second factor, and print a one-use link."
            " It works even where single sign-on is the only other way in.",
        )
        recover.add_argument("email", metavar="EMAIL")
        recover.add_argument("--admin", action="store_true", help="The link also makes them an admin.")

    def show(self, **_: Any) -> None:
        rows = [
            (
                person.email,
                person.offered_level if person.invited else person.level,
                roster.state(person),
                "yes" if person.has_usable_password() else "no",
                "yes" if person.second_factor else "no",
                base.moment(person.last_login),
                person.name,
            )
            for person in roster.listed(self.actor)
        ]
        self.table(["EMAIL", "ACCESS", "STATE", "PASSWORD", "SECOND FACTOR", "LAST SIGN-IN", "NAME"], rows)

    def invite(self, email: str, level: str, **_: Any) -> None:
        link = people.invite(self.actor, email, level)
        self._print(link, f"{INVITATION_LIFE.days} days")
        if settings.EMAIL_URL:
            person = scoped.people(self.actor).get(email=email.strip().lower())
            try:
                account_mail.send_invitation(self.actor, link, person)
            except Refused as error:
                self.tell(f"{error} Pass the link on yourself.")
            else:
                self.tell("It has been mailed to them.")

    def recover(self, email: str, admin: bool, **_: Any) -> None:
        self._print(people.recover(self.actor, email, as_admin=admin), "24 hours")

    def _print(self, link: str, life: str) -> None:
        self.say(link)
        self.tell(f"The link works once, within {life}.")
        if not environment.text("BASE_URL"):
            self.tell("TOOLCONTROL_BASE_URL is not set, so change its host and port if the server is elsewhere.")
