"""Lists what the proof itself takes for granted about code outside the project.

It is coarse on purpose, and shares nothing with the mover's table of libraries. A call into a package that is not
named here may do anything. In the standard library and the familiar packages, only the calls listed here count.
A name is dotted, `()` stands for what a call returned, and `*` for any text.
"""

import re
import sys
from enum import Enum, auto
from fnmatch import translate
from functools import cache


class Kind(Enum):
    ACTS = auto()
    """It may change the world outside the project's variables."""
    ROUTES = auto()
    """It adds to the object that it is called on, where the first match wins."""
    REGISTERS = auto()
    """It adds to a registry whose order doesn't matter."""
    LOOKS = auto()
    """It reads the outside world."""
    INERT = auto()


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


FAMILIAR_PACKAGES = _words("""
    attr attrs celery click deprecated django fastapi flask flask_login flask_sqlalchemy hypothesis mock mypy_extensions
    numpy parameterized pydantic pydantic_settings pytest rest_framework six sqlalchemy torch
    typing_extensions
""")
PATTERNS = {
    Kind.ACTS: _words("""
        builtins.print builtins.input builtins.open builtins.exec
        atexit.register codecs.register copyreg.pickle locale.setlocale mimetypes.add_type signal.signal
        logging.basicConfig logging.config.*Config logging.disable logging.setLoggerClass
        os.chdir os.mkdir os.makedirs os.putenv os.remove os.rename os.system os.umask
        pathlib.Path().mkdir pathlib.Path().touch pathlib.Path().unlink pathlib.Path().write_*
        random.seed random.rand* random.choice random.shuffle shutil.copy* shutil.rmtree socket.setdefaulttimeout
        sqlite3.connect sqlite3.connect().execute sqlite3.register_* subprocess.run subprocess.*call
        sys.setrecursionlimit tempfile.mk*temp time.tzset warnings.filterwarnings warnings.simplefilter
        celery.Celery().config_from_object django.setup django.conf.settings.configure numpy.random.seed
        urllib.parse.uses_*.append pathlib.Path().link_to http.server.*HTTPServer
        sqlalchemy.*.create_all torch.manual_seed torch.set_default_*
    """),
    Kind.ROUTES: frozenset(
        f"{router}().{method}"
        for router in ("flask.Flask", "flask.Blueprint", "fastapi.FastAPI", "fastapi.APIRouter")
        for method in ("route", "get", "post", "put", "patch", "delete")
    ),
    Kind.REGISTERS: _words("""
        celery.shared_task celery.Celery().task click.group().command django.contrib.admin.register
        django.contrib.admin.site.register django.db.models.Model django.dispatch.receiver
        flask_sqlalchemy.SQLAlchemy().Model sqlalchemy.*.DeclarativeBase sqlalchemy.*.declarative_base()
    """),
    Kind.LOOKS: _words("""
        logging.getLogger os.getcwd os.getenv os.listdir os.path.exists os.path.expanduser os.path.expandvars
        pathlib.Path().exists pathlib.Path().read_* urllib.parse.urljoin argparse.ArgumentParser
    """),
}
SHARED_VARIABLES = ("os.environ", "sys.argv", "sys.modules", "sys.path")
CHANGING_METHODS = _words("add append clear discard extend insert pop register remove reverse setdefault sort update")
_READING_METHODS = _words("copy debug error format get info items keys values warning")
ITERATOR_MAKERS = _words("builtins.iter builtins.map builtins.zip itertools.count itertools.cycle")
ITERATOR_USERS = _words("next list tuple set dict sum sorted")
TASK_DECORATORS = _words("actor periodic_task shared_task task")
TASK_QUEUES = ("celery.", "dramatiq.", "huey.")
"""Their decorators name a task after the function's `__module__`."""


@cache
def kind_of(name: str) -> Kind:
    """Say what it does to call something from outside the project, decorate with it or derive from it."""
    if is_familiar(name):
        return next((kind for kind in PATTERNS if _matcher(kind).match(name)), Kind.INERT)
    return Kind.INERT if "()" in name and name.rpartition(".")[2] in _READING_METHODS else Kind.ACTS


def is_standard(name: str) -> bool:
    return name.partition(".")[0] in sys.stdlib_module_names


def is_familiar(name: str) -> bool:
    return is_standard(name) or name.partition(".")[0] in FAMILIAR_PACKAGES


@cache
def _matcher(kind: Kind) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, sorted(PATTERNS[kind]))))
