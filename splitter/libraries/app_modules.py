"""Lists the modules that libraries import by name from each of an application's packages. They may be packages too."""

from typing import NamedTuple


class AppModule(NamedTuple):
    name: str
    library: str
    sign: str
    """Text that a project has somewhere if it lets the library look."""


APP_MODULES = (
    AppModule("models", "Django", "INSTALLED_APPS"),
    AppModule("apps", "Django", "INSTALLED_APPS"),
    AppModule("admin", "Django", "django.contrib.admin"),
    AppModule("migrations", "Django", "INSTALLED_APPS"),
    AppModule("management", "Django", "INSTALLED_APPS"),
    AppModule("templatetags", "Django", "INSTALLED_APPS"),
    AppModule("tasks", "Celery", "autodiscover_tasks"),
)
