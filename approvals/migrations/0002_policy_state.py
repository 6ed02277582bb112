from django.db import migrations


def start(apps, schema_editor):
    apps.get_model("approvals", "PolicyState").objects.get_or_create(pk=1)
    if schema_editor.connection.vendor == "sqlite":
        # Kept in the file, so it is set once. It lets readers work while a decision commits.
        schema_editor.execute("PRAGMA journal_mode=WAL")


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("approvals", "0001_initial")]
    operations = [migrations.RunPython(start, migrations.RunPython.noop)]
