"""Everything that is tuned about tracking."""

from dataclasses import dataclass

RATE = 30  # a step of time is 1/RATE s: a frame, where the caller gives no times


@dataclass(frozen=True, kw_only=True)
class TrackerSettings:
    """Times are in steps, and distances in sizes of the object.

    A detection's *evidence* is its log odds less those of the threshold. A track's *confidence* is
    its evidence over time, plus a bonus for moving.
    """

    # Where to look. Shorter intervals find a new object sooner, and cost time.
    full_scan_every: int = 30  # frames
    change_scan_every: int = 3  # frames between scans of what has changed
    full_scan_after: float = 60.0  # a longer gap; tracks stay, as a file may have held its picture
    settled_evidence: float = 1.5  # a track with more, and
    settled_motion: float = 0.1  # less motion, is verified in place with no scan round it

    # Birth and death. Higher limits give fewer false tracks, and later or broken true ones.
    start_above: float = -1.0  # evidence that starts a hidden track, and confidence that keeps it
    continue_above: float = -3.0  # evidence that can still continue a track
    confirm_above: float = 1.1  # confidence at which a track is shown
    hide_below: float = 0.6  # and at which it is hidden again
    max_coast: float = 2.5  # how long an unseen track is still shown
    max_age: float = 15.0  # and how long it keeps its id
    coast_inside: float = 0.9  # the share of its box that must be in the frame meanwhile
    part_inside: float = 0.55  # a new box with this share on a shown object is a part of that

    # Confidence. Longer memories make it steadier, and slower to change.
    max_evidence: float = 3.0  # that one frame can give
    memory: float = 0.5  # the share of its recent evidence that a track keeps each frame
    long_memory: float = 0.92  # the same for its long-run evidence
    long_share: float = 0.5  # of its confidence, which rests on the long run
    miss_cost: float = 1.5  # evidence lost in a frame without a detection
    occluded_inside: float = 0.3  # a miss is free if this share lies behind another object
    motion_bonus: float = 3.5  # false objects are mostly parts of the still scene
    full_motion_speed: float = 0.08  # the speed that earns all of that bonus
    motion_rate: float = 0.2  # how soon it does

    # Association. A match costs the distance between the expected and the observed centre.
    max_cost: float = 1.3  # higher follows faster objects, and confuses near ones
    wander: float = 0.15  # how much further a track may be for each step that it is unseen
    max_size_ratio: float = 2.2
    faint_cost: float = 0.25  # for each unit of evidence under the threshold
    tentative_cost: float = 0.3  # for a track that has never been shown
    appearance_cost: float = 0.06  # for each unit by which the track's mode trails the best
    max_appearance_cost: float = 0.6
    age_cost: float = 0.01  # for each step unseen, so that a fresher track wins a tie
    max_age_cost: float = 0.1
    touching: float = 0.8  # objects this close can be detected as one

    # Smoothing. A gain is the weight of the new observation: at rest, and in motion.
    still_below: float = 0.02  # a box whose sides move less is at rest
    moving_above: float = 0.1  # and more, in motion
    box_gain: tuple[float, float] = (0.2, 0.9)
    keypoint_gain: tuple[float, float] = (0.3, 1.0)
    mask_gain: tuple[float, float] = (0.1, 1.0)  # its root is used
    mode_gain: tuple[float, float] = (0.15, 0.55)
    velocity_gain: float = 0.6
    touching_velocity_gain: float = 0.05  # a box beside another object may span both
    coast_damping: float = 0.6  # the share of its velocity that an unseen track keeps
    max_extrapolation: float = 3.0  # the longest time over which a velocity is trusted
    mode_hysteresis: float = 0.5  # the score by which a mode must beat the track's own
    label_hysteresis: float = 1.0  # and more, if its label differs
