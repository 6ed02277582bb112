from django.core.management import call_command
from django.db import migrations


def create(apps, schema_editor):
    call_command("createcachetable", "toolcontrol_cache", database=schema_editor.connection.alias, verbosity=0)


class Migration(migrations.Migration):
    dependencies = [("approvals", "0002_policy_state")]
    operations = [migrations.RunPython(create, migrations.RunPython.noop)]
