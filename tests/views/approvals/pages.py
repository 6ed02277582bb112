"""Reading and posting the approval pages as a browser without JavaScript does."""

import html
import re
from html.parser import HTMLParser

from django.test import Client

from approvals.models import Ask, Person
from approvals.notifications.links import new_link
from tests.company import LEAD
from tests.views.conftest import signed_in_as


def stranger():
    return Client(SERVER_NAME="127.0.0.1")


def member(email=LEAD):
    return signed_in_as(Person.objects.get(email=email))


def link(answer, to=LEAD):
    return re.search(r"/approve/.*", new_link(Ask.objects.get(hold__call__uuid=answer["id"], person__email=to)))[0]


def address(answer):
    return f"/approvals/{answer['id']}/"


def words(response):
    inline = re.sub(r"</?(bdi|strong|time|mark|q)\b[^>]*>", "", response.content.decode())
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", inline)).split())


class FirstForm(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.forms, self.action, self.hidden = 0, None, {}
        self.feed(response.content.decode())

    def handle_starttag(self, tag, attributes):
        found = dict(attributes)
        self.forms += tag == "form"
        if self.forms == 1 and tag == "form":
            self.action = found["action"]
        if self.forms == 1 and found.get("type") == "hidden":
            self.hidden[found["name"]] = found["value"]


def submit(response, **fields):
    form = FirstForm(response)
    return response.client.post(form.action, form.hidden | fields, follow=True)


def change_group(company, name="sales-leads", **settings):
    company.policy["approvers"][name].update(settings)
    company.apply()
