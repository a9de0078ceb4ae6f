from .errors import InputError as InputError
from .evaluation.matching import match as match
from .extraction.api import extract as extract
from .reference.examples import example as example
from .reference.signatures import cosmic as cosmic
from .refitting.api import refit as refit
from .results import Fit as Fit
from .results import load as load
