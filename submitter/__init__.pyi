from .making import Made as Made
from .making import make as make
from .packing import pack as pack
