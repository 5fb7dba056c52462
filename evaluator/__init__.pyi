from .checking import Check as Check
from .checking import check as check
from .leaderboard.board import Board as Board
from .leaderboard.entries import Entry as Entry
from .leaderboard.ranking import rank as rank
from .scoring import Score as Score
from .scoring import score as score
from .tasks import load_task as load_task
