"""Django's settings for both deployments. `docs/settings.md` describes the variables."""

import os
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from tracer import environment as env
from tracer import home, limits, logs

# A checkout keeps these folders beside the package, and a wheel keeps them inside it.
_PACKAGE = Path(__file__).resolve().parent
_IN_WHEEL = (_PACKAGE / "examples").is_dir()
_ASSETS = _PACKAGE if _IN_WHEEL else _PACKAGE.parent
TRACER_EXAMPLES = _ASSETS / ("examples" if _IN_WHEEL else "agents")

# Tracer

TRACER_DATA = home.data_folder()
TRACER_AGENTS = env.items("TRACER_AGENTS", os.pathsep)
if env.flag("TRACER_EXAMPLES", True):
    TRACER_AGENTS.insert(0, str(TRACER_EXAMPLES))
_local = home.local_server() or home.Server("http://127.0.0.1:8000", "")
TRACER_URL = env.address("TRACER_URL") or _local.url
TRACER_PUBLIC_URL = env.address("TRACER_PUBLIC_URL") or TRACER_URL
TRACER_KEY = env.text("TRACER_KEY")
TRACER_KEY_FILE = Path(env.text("TRACER_KEY_FILE", str(TRACER_DATA / "key"))).expanduser()
TRACER_PATTERNS = env.patterns("TRACER_PATTERNS")
TRACER_RETENTION_DAYS = env.count("TRACER_RETENTION_DAYS", most=100_000)
TRACER_RUN_SECONDS = env.count("TRACER_RUN_SECONDS") or limits.RUN_SECONDS
TRACER_OTLP_ENDPOINT = env.address("TRACER_OTLP_ENDPOINT")
TRACER_OTLP_HEADERS = env.items("TRACER_OTLP_HEADERS")

# Django

DEBUG = env.flag("TRACER_DEBUG", False)
SECRET_KEY = env.secret("TRACER_SECRET_KEY", TRACER_DATA / "secret")
ROOT_URLCONF = "tracer.web.urls"
ASGI_APPLICATION = "tracer.web.asgi.application"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
APPEND_SLASH = False
TIME_ZONE = "UTC"
USE_I18N = False

INSTALLED_APPS = [
    "tracer.web",
    "tracer.web.outbound",
    "tracer.runner",
    "tracer.runner.bulk",
    "tracer.store",
    "tracer.store.access",
    "tracer.store.audit",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "ninja",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "tracer.web.headers.protect",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "tracer.web.access.identity.identify",
    "django.contrib.messages.middleware.MessageMiddleware",
    "tracer.web.refusals.RefusalMiddleware",
    "axes.middleware.AxesMiddleware",
]

_LOADERS = [
    "django.template.loaders.filesystem.Loader",
    "django.template.loaders.app_directories.Loader",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "OPTIONS": {
            "loaders": _LOADERS if DEBUG else [("django.template.loaders.cached.Loader", _LOADERS)],
            "builtins": ["django.templatetags.static", "tracer.web.rendering.tags"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.messages.context_processors.messages",
                "tracer.web.access.identity.template_context",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]

# `tracer.web.bodies` enforces the limit of each path. No upload touches the disk unencrypted.
DATA_UPLOAD_MAX_MEMORY_SIZE = FILE_UPLOAD_MAX_MEMORY_SIZE = limits.IMPORT_BYTES + limits.MIB
DATA_UPLOAD_MAX_NUMBER_FIELDS = 2 * limits.BULK_THREADS

# Database

DATABASES: dict[str, dict[str, Any]]
if _postgresql := env.postgresql("TRACER_DATABASE_URL"):
    # Workers fork, and a pool's threads and sockets do not survive that.
    _pool = env.count("TRACER_DATABASE_POOL")
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.postgresql",
            "NAME": _postgresql.pop("dbname", "tracer"),
            **{
                key.upper(): _postgresql.pop(key, "")
                for key in ("user", "password", "host", "port")
            },
            "OPTIONS": {
                "connect_timeout": 5,
                "pool": {"min_size": 1, "max_size": _pool, "timeout": 15} if _pool else False,
                **_postgresql,
            },
        }
    }
else:
    TRACER_DATA.mkdir(mode=0o700, parents=True, exist_ok=True)
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": TRACER_DATA / "tracer.sqlite3",
            "CONN_MAX_AGE": None,
            "OPTIONS": {
                # A deferred transaction that later writes fails at once instead of waiting.
                "transaction_mode": "IMMEDIATE",
                "timeout": 60,
                "init_command": (
                    "PRAGMA page_size=16384; PRAGMA journal_mode=WAL;"
                    "PRAGMA synchronous=NORMAL; PRAGMA secure_delete=ON;"
                    f"PRAGMA journal_size_limit={4 * limits.MIB}"
                ),
            },
        }
    }

# Celery and Channels

CELERY_ACCEPT_CONTENT = ["json"]
CELERY_TASK_IGNORE_RESULT = True
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_WORKER_CONCURRENCY = env.count("TRACER_WORKERS") or 4
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = True  # None is acknowledged late.
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_BEAT_SCHEDULER = "celery.beat:Scheduler"  # Every job is a sweep, so no state needs a file.

CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any]
CHANNEL_LAYERS: dict[str, dict[str, Any]]
if _redis := env.url("TRACER_REDIS_URL", "redis", "rediss"):
    CELERY_BROKER_URL = _redis
    CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_connect_timeout": 2}
    CELERY_WORKER_PREFETCH_MULTIPLIER = 1
    # The retry also covers a connection that a restart of Redis left stale.
    _host = {"address": _redis, "socket_connect_timeout": 2, "retry_on_timeout": True}
    CHANNEL_LAYERS = {
        "default": {
            "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
            "CONFIG": {"hosts": [_host]},
        }
    }
    CACHES = {
        "default": {
            "BACKEND": "django.core.cache.backends.redis.RedisCache",
            "LOCATION": _redis,
            "OPTIONS": {"socket_connect_timeout": 2, "socket_timeout": 2},
        }
    }
else:
    _broker = TRACER_DATA / "broker"
    (_broker / "control").mkdir(mode=0o700, parents=True, exist_ok=True)
    CELERY_BROKER_URL = "filesystem://localhost"
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "data_folder_in": str(_broker),
        "data_folder_out": str(_broker),
        "control_folder": str(_broker / "control"),
        "polling_interval": 0.05,
    }
    # With a prefetch limit, a polling transport stalls for two seconds whenever it is reached.
    CELERY_WORKER_PREFETCH_MULTIPLIER = 0
    CHANNEL_LAYERS = {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}}

# Signing in

AUTH_USER_MODEL = "access.Person"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "/sign-in"
LOGIN_REDIRECT_URL = "/"
MESSAGE_STORAGE = "django.contrib.messages.storage.cookie.CookieStorage"
# Cookies are shared between ports, and users run their own Django project on this host too.
SESSION_COOKIE_NAME = "tracer_session"
CSRF_COOKIE_NAME = "tracer_csrf"
CSRF_FAILURE_VIEW = "tracer.web.refusals.csrf_failure"

AXES_FAILURE_LIMIT = limits.SIGN_IN_FAILURES
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_LOCKOUT_CALLABLE = "tracer.web.access.signin.locked_out"
AXES_USERNAME_FORM_FIELD = "username"
AXES_USERNAME_CALLABLE = "tracer.web.access.signin.attempted_name"
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_DISABLE_ACCESS_LOG = True

# Hosts and TLS

ALLOWED_HOSTS = [
    "127.0.0.1",
    "localhost",
    "[::1]",
    *(urlsplit(url).hostname or "" for url in (TRACER_URL, TRACER_PUBLIC_URL)),
    *env.items("TRACER_HOSTS"),
]
CSRF_TRUSTED_ORIGINS = [TRACER_PUBLIC_URL]
if TRACER_PUBLIC_URL.startswith("https://"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = urlsplit(TRACER_PUBLIC_URL).netloc
    # Workers, probes and scrapers reach the web server behind the proxy.
    SECURE_REDIRECT_EXEMPT = ["^api/v1/(ingest|wake)$", "^healthz$", "^livez$", "^metrics$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {
            "class": "logging.Formatter" if DEBUG else "tracer.logs.PrivateFormatter",
            "format": "%(asctime)s %(levelname)s %(name)s: %(message)s",
        }
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"level": "ERROR"},
        "django.request": {"filters": [logs.has_exception]},
        "django.security.DisallowedHost": {"level": "CRITICAL"},  # The reply explains it.
        "axes": {"level": "ERROR"},
    },
}
