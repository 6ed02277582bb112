from urllib.parse import urlsplit

import environ
from csp.constants import NONE, SELF
from django.core.exceptions import ImproperlyConfigured

from toolcontrol import environment as env
from toolcontrol import folders

DATA_DIR = folders.data_folder()
try:
    DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    SECRET_KEY = env.text("SECRET_KEY") or folders.secret_key(DATA_DIR)
except OSError as error:
    raise ImproperlyConfigured(f"Cannot use the data folder (TOOLCONTROL_DATA_DIR): {error}") from None

SECRET_KEY_FALLBACKS = env.text("OLD_SECRET_KEYS").split()

DEBUG = False
DEMO = env.flag("DEMO")

BASE_URL = (env.url("BASE_URL", "http", "https") or "http://127.0.0.1:8000").rstrip("/")
_base = urlsplit(BASE_URL)
if not _base.hostname or _base.path or _base.query or _base.fragment:
    raise ImproperlyConfigured("TOOLCONTROL_BASE_URL must be a scheme and a host, such as https://tools.example.com.")
ALLOWED_HOSTS = [f"[{_base.hostname}]" if ":" in _base.hostname else _base.hostname, "127.0.0.1", "localhost", "[::1]"]
CSRF_TRUSTED_ORIGINS = [BASE_URL]
if _base.scheme == "https":
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_HSTS_SECONDS = 365 * 86400
# Redirecting plain HTTP is the proxy's job, and HSTS for subdomains and preloading are the domain owner's choice.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W008", "security.W021"]
# Cookies ignore ports, so Django's default names would clash with any other project on this host.
SESSION_COOKIE_NAME = "toolcontrol_session"
# no-referrer would make browsers post `Origin: null`, which fails the CSRF check.
SECURE_REFERRER_POLICY = "same-origin"
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "base-uri": [NONE],
        "object-src": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}

INSTALLED_APPS = [
    "approvals",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
    "template_partials",
    "allauth",
    "allauth.account",
    "allauth.idp.oidc",
    "allauth.mfa",
    "allauth.socialaccount",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "approvals.views.repeats.ActOnce",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "approvals.views.accounts.sessions.keep_short",
    "approvals.views.frame.localise",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "csp.middleware.CSPMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "approvals.views.accounts.second_factor.require",
]
CSRF_FAILURE_VIEW = "approvals.views.lapses.csrf_failure"
ROOT_URLCONF = "toolcontrol.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [folders.ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "approvals.views.frame.context",
            ],
            "builtins": [
                "django.templatetags.i18n",
                "django.contrib.humanize.templatetags.humanize",
                "template_partials.templatetags.partials",
                "approvals.templatetags.ui",
            ],
        },
    }
]
FORM_RENDERER = "approvals.views.forms.Renderer"
STATIC_URL = "/static/"
STATICFILES_DIRS = [folders.ASSETS / "static"]
SERVESTATIC_USE_FINDERS = True

DATABASES = {"default": env.database(DATA_DIR)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
AUTH_USER_MODEL = "approvals.Person"
# Room for a 16 MiB file that a preview page carries back as text.
DATA_UPLOAD_MAX_MEMORY_SIZE = 64 * 1024 * 1024

# Sign-in throttling counts here, so every process and node must share it. A migration makes the table.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "toolcontrol_cache",
        # Under the default of 300, a few hundred made-up addresses would push the real counts out.
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}
# How many proxies add to X-Forwarded-For on the way here.
ALLAUTH_TRUSTED_PROXY_COUNT = env.number("PROXY_COUNT", 0)
SECOND_FACTOR = env.choice("SECOND_FACTOR", "optional", "staff", "everyone")
# The demo's admin signs in with a printed password.
OIDC = {} if DEMO else env.oidc()
OIDC_ALSO_ALLOW = env.choice("OIDC_ALSO_ALLOW", "nothing", "approval-links", "everything")
OIDC_GROUPS_CLAIM = env.text("OIDC_GROUPS_CLAIM", "groups")
OIDC_ADMIN_GROUPS = env.names("OIDC_ADMIN_GROUPS")
OIDC_AUDITOR_GROUPS = env.names("OIDC_AUDITOR_GROUPS")
# Some providers send groups only when a scope asks for them, and others refuse a scope that they do not know.
OIDC_EXTRA_SCOPES = env.text("OIDC_EXTRA_SCOPES").split()
OIDC_SESSION_HOURS = env.number("OIDC_SESSION_HOURS", 8)
if not 1 <= OIDC_SESSION_HOURS <= 336:
    raise ImproperlyConfigured("TOOLCONTROL_OIDC_SESSION_HOURS must be from 1 to 336.")

LOGIN_URL = ACCOUNT_LOGOUT_REDIRECT_URL = "/account/login/"
_validators = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_validators}.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": f"{_validators}.UserAttributeSimilarityValidator"},
    {"NAME": f"{_validators}.CommonPasswordValidator"},
]
PASSWORD_RESET_TIMEOUT = 3600
ACCOUNT_ADAPTER = "approvals.views.accounts.adapters.Accounts"
ACCOUNT_PASSWORD_RESET_TOKEN_GENERATOR = "approvals.views.accounts.adapters.ResetTokens"
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_ENABLED = False
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_LOGIN_ON_PASSWORD_RESET = True
ACCOUNT_LOGIN_BY_CODE_ENABLED = True
ACCOUNT_LOGIN_BY_CODE_TIMEOUT = 600
MFA_ADAPTER = "approvals.views.accounts.adapters.SecondFactors"
MFA_SUPPORTED_TYPES = ["totp", "recovery_codes"]
MFA_TOTP_ISSUER = "Toolcontrol"
MFA_TOTP_TOLERANCE = 1
MFA_RECOVERY_CODES_SHOW_ONCE = True
MFA_ALLOW_UNVERIFIED_EMAIL = True
# The pages ask for a recent sign-in instead, which also works for people who have no password.
MFA_REAUTHENTICATION_REQUIRED = False
SOCIALACCOUNT_ADAPTER = "approvals.views.accounts.sso.Arrivals"

# How long a person's connection of a client to an agent lasts.
CONNECTION_DAYS = env.number("CONNECTION_DAYS", 90)
if not 1 <= CONNECTION_DAYS <= 3660:
    raise ImproperlyConfigured("TOOLCONTROL_CONNECTION_DAYS must be from 1 to 3660.")
# For a server that cannot reach the internet. Clients then register themselves.
NO_CLIENT_DOCUMENTS = env.flag("NO_CLIENT_DOCUMENTS")
# The egress guard says which hosts a client's document may come from.
IDP_OIDC_CIMD_ALLOWED_HOSTS = ["*"]
IDP_OIDC_DEVICE_CODE_EXPIRES_IN = 600
IDP_OIDC_DEVICE_CODE_INTERVAL = 2
# A whole office can share one address, and a hosted client registers for all its users from a few.
IDP_OIDC_RATE_LIMITS = {
    "client_registration": "30/m/ip",
    "device_code": "30/m/ip",
    "device_user_code": "20/m/user",
    "cimd_fetch": "10/m/user",
    "consent": "20/m/user",
}

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("es", "Español")]
TIME_ZONE = "UTC"

EMAIL_URL = env.url("EMAIL_URL", "smtp", "smtp+tls", "smtp+ssl")
EMAIL_CA_FILE = env.ca_file("EMAIL_CA_FILE")
MAIL_DIR = DATA_DIR / "mail"
EMAIL_TIMEOUT = 15
DEFAULT_FROM_EMAIL = env.text("EMAIL_FROM", "Toolcontrol <toolcontrol@localhost>")
if EMAIL_URL:
    globals().update({name: value for name, value in environ.Env.email_url_config(EMAIL_URL).items() if value})
    EMAIL_BACKEND = "toolcontrol.backends.smtp.EmailBackend"
else:
    EMAIL_BACKEND = "approvals.notifications.folder.FolderBackend"

BROKER_URL = env.url("BROKER_URL", "redis", "rediss", "amqp", "amqps")
BROKER_CA_FILE = env.ca_file("BROKER_CA_FILE")
BROKER_QUEUE = env.text("BROKER_QUEUE", "toolcontrol")

# Days to keep calls and events; 0 keeps them for good.
RETENTION_DAYS = env.number("RETENTION_DAYS", 0)
ALLOW_PRIVATE_WEBHOOKS = env.flag("ALLOW_PRIVATE_WEBHOOKS")

METRICS_TOKEN = env.text("METRICS_TOKEN")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"text": {"()": "toolcontrol.logs.TextFormatter"}, "json": {"()": "toolcontrol.logs.JsonFormatter"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": env.choice("LOG_FORMAT", "text", "json")}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "approvals": {"level": "INFO"},
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
    },
}
