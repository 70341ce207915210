"""Migrates a small project forwards and back, inspects its tables and runs its tests."""
import os
import sys

if sys.argv[1] == "pymysql":
    import pymysql

    pymysql.install_as_MySQLdb()

import django
from django.conf import settings
from django.core.management import call_command

settings.configure(
    SECRET_KEY="test",
    USE_TZ=True,
    TIME_ZONE="UTC",
    DEFAULT_AUTO_FIELD="django.db.models.BigAutoField",
    INSTALLED_APPS=["django.contrib.contenttypes", "django.contrib.auth", "django.contrib.sessions", "shop"],
    DATABASES={
        "default": {
            "ENGINE": "django.db.backends.mysql",
            "HOST": "127.0.0.1",
            "PORT": int(os.environ["DB_PORT"]),
            "USER": "root",
            "PASSWORD": os.environ["DB_PASSWORD"],
            "NAME": os.environ["DB_NAME"],
            "OPTIONS": {"charset": "utf8mb4"},
        }
    },
)
django.setup()
sys.stderr = sys.stdout

call_command("makemigrations", "shop", verbosity=0)
call_command("migrate")
call_command("inspectdb")
for app in ["shop", "sessions", "auth", "contenttypes"]:
    call_command("migrate", app, "zero")
print(django.db.connection.introspection.table_names())
call_command("test", "shop", interactive=False)
