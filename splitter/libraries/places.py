"""Lists the paths at which libraries and tools look for Python files, as globs. See docs/libraries.md."""

IMPORTED = {
    "django": ("**/management/commands/[!_]*.py", "**/migrations/[!_~]*.py", "**/manage.py"),
    "pytest": ("**/conftest.py",),
    "runpy": ("**/__main__.py",),
}
"""Files that are imported under their dotted name, or run with their folder on `sys.path`."""

RUN_BY_PATH = {
    "airflow": ("**/dags/*.py",),
    "alembic": ("**/versions/*.py", "**/alembic/env.py", "**/migrations/env.py"),
    "behave": ("**/steps/*.py",),
    "gunicorn": ("**/gunicorn.conf.py",),
    "ipython": ("**/ipython_config.py",),
    "jupyter": ("**/jupyterhub_config.py", "**/jupyter_server_config.py", "**/jupyter_notebook_config.py"),
    "nox": ("**/noxfile.py",),
    "setuptools": ("**/setup.py",),
    "sphinx": ("**/conf.py",),
    "streamlit": ("**/pages/*.py",),
}
"""Files that are run by their path, perhaps without their folder on `sys.path`."""

SEARCH_SUBFOLDERS = ("airflow",)
"""Those that also run the files in the folders below, and collect the objects that each one makes."""

LOOKED_UP = {
    "django": ("urlpatterns", "app_name", "handler40[034]", "handler500", "default_app_config"),
    "pytest": ("pytest_*",),
}
"""The names that a library looks up in a module that it is given, besides settings in capitals."""
