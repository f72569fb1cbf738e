"""A stand-in for MediaPipe's `solutions.hands`: `from livedet.plugins import mediapipe as mp`."""

from livedet.plugins.mediapipe import solutions as solutions
