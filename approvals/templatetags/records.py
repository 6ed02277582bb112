"""Recorded changes, in words."""

from django import template

from approvals.views.activity.wording import describe

register = template.Library()
register.filter("described", describe)
