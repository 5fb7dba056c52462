from .inspecting import Topics as Topics
from .inspecting import topics as topics
from .making import Made as Made
from .making import make as make
from .packing import pack as pack
