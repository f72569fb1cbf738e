"""The modules of `mediapipe.solutions` that a program about hands uses."""

from livedet.plugins.mediapipe.solutions import drawing_styles as drawing_styles
from livedet.plugins.mediapipe.solutions import drawing_utils as drawing_utils
from livedet.plugins.mediapipe.solutions import hands as hands
from livedet.plugins.mediapipe.solutions import hands_connections as hands_connections
