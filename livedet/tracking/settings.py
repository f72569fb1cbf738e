"""Everything that is tuned about tracking."""

from dataclasses import dataclass

USUAL_PERIOD = 1 / 30  # seconds between frames, where the caller gives no times
ROUNDING = 1e-6  # seconds by which two times can differ and still be the same


@dataclass(frozen=True, kw_only=True)
class TrackerSettings:
    """Times are in seconds, and distances in sizes of the object.

    A detection's *evidence* is its log odds less those of the threshold. A *lag* is the time over
    which the past's weight in an average falls to 1/e.
    """

    # Where to look. Shorter intervals find a new object sooner, and cost time.
    full_scan_every: float = 2.0
    change_scan_every: float = 0.09  # between scans of what has changed
    busy_scan_every: float = 0.19  # the same while an object is shown,
    busy_change: int = 16  # when only a change of so many grey levels counts
    own_change: float = 0.9  # a change so near a track's centre is its own
    sparse: float = 0.14  # after so long a gap, a frame is scanned and judged as a single one is
    sudden_change: int = 42  # grey levels from one frame to the next, which are scanned at once
    sudden_shares: tuple[float, float] = (0.003, 0.12)  # if they cover so much of the picture
    least_share: float = 0.55  # of the smallest track's size; smaller ones wait for a full scan,
    size_memory: float = 2.0  # until so long after the last clear one has gone
    seek_for: float = 0.11  # a track unseen for longer is left to those scans, unless it is hidden
    clear_evidence: float = 1.5  # a track with more explains the changes near it
    settled_speed: float = 1.5  # a slower track is verified in place, with no scan round it

    # Carrying an object along with no look by the detector. More is faster, and less exact.
    carry_for: float = 0.25  # since the last look
    carry_residual: float = 0.28  # the most by which a part may differ, over the object's contrast
    carry_surprise: float = 0.12  # the most by which its box was off the prediction at that look
    carry_clearance: float = 1.0  # from a track that is not carried

    # The search for small objects. It is rationed in frame areas, and goes where the picture moves.
    idle_ration: float = 3.5  # a second, while nothing is followed
    busy_ration: float = 0.15  # and while something is, or a large object was of late
    busy_savings: float = 0.1  # the most that is then saved up; otherwise it is a whole frame
    most_at_once: float = 0.35  # in one frame
    least_motion: int = 4  # of a thumbnail's pixels that must have changed in a part
    own_motion: float = 2.0  # what moves this near a large object is taken for part of it
    haunt_reach: float = 2.5  # this far round a small object, all that changes is scanned
    haunt_for: float = 5.0  # and for so long after it has gone
    small_cost: float = 2.0  # more evidence that a small object needs, unless it is near another

    # Birth and death. Higher limits give fewer false tracks, and later or broken true ones.
    start_above: float = -1.0  # evidence that starts a hidden track, and keeps it
    continue_above: float = -3.5  # evidence that can continue a track that has been shown
    sure_above: float = 2.5  # evidence that shows a track at once; less needs a second frame
    resume_above: float = -1.0  # evidence that shows a trusted track again
    hide_below: float = -0.3  # recent evidence that hides a track,
    credit: float = 0.9  # less so much for each unit of its trust
    max_coast: float = 0.05  # how long an unseen track is still shown
    max_age: float = 0.5  # and how long it keeps its id,
    max_occluded_age: float = 3.0  # or if it is behind another object
    coast_inside: float = 0.9  # the share of its box that must be in the frame meanwhile
    part_inside: float = 0.85  # a new box with this share on a shown object is a part of that
    occluded_inside: float = 0.3  # an unseen track with this share on another object is behind it,
    hidden_within: float = 0.3  # and is taken to stay so near its centre
    clasped_within: float = 0.35  # it is still shown while it stays so near where it was lost,
    covered_inside: float = 0.95  # unless so much of it is covered
    passing_speed: float = 3.0  # a slower one keeps its place on the other; a faster passes on

    # Evidence over time. Longer lags make it steadier, and slower to change.
    max_evidence: float = 7.0  # that one frame can give
    proof: float = 2.5  # evidence over this earns trust; false objects seldom reach it
    recent_lag: float = 0.05
    trust_lags: tuple[float, ...] = (0.15, 3.0, 0.3)  # as evidence rises, falls, and is under 0
    proven: float = 1.0  # the trust of an object that is surely real
    miss_cost: float = 1.5  # evidence lost in a frame without a detection

    # Association. A match costs the distance between the expected and the observed object.
    max_cost: float = 1.3  # higher follows faster objects, and confuses near ones
    wander: float = 4.5  # how much further a track may be for each second that it is unseen
    max_size_ratio: float = 2.2
    faint_cost: float = 0.2  # for each unit of evidence under the threshold
    tentative_cost: float = 0.5  # for a track that has never been shown
    keypoint_cost: float = 1.0  # for each unit between the keypoints, once the centres coincide
    appearance_cost: float = 0.06  # for each unit by which the track's mode trails the best
    max_appearance_cost: float = 1.5
    age_cost: float = 0.3  # for each second unseen, so that a fresher track wins a tie
    max_age_cost: float = 0.1
    touching: float = 0.8  # objects this close can be detected as one
    glimpse_below: float = -2.0  # evidence with which one of those counts as hidden

    # Smoothing. Each has two lags: at rest, and in motion.
    still_below: float = 0.02  # what has moved less since the last frame is at rest
    moving_above: float = 0.1  # and more, in motion
    keypoint_limits: tuple[float, float] = (0.04, 0.14)  # the same two, for noisier keypoints
    sweeping_speed: float = 1.5  # of an object whose keypoints are all in motion
    box_lags: tuple[float, float] = (0.15, 0.014)
    keypoint_lags: tuple[float, float] = (0.18, 0.005)
    mask_lags: tuple[float, float] = (0.09, 0.005)
    mode_lags: tuple[float, float] = (0.15, 0.015)
    velocity_lag: float = 0.036
    touching_velocity_lag: float = 0.65  # without keypoints, a box beside another may span both
    coast_lag: float = 0.065  # of an unseen track's velocity
    max_extrapolation: float = 0.1  # the longest time over which a velocity is trusted
    mode_hysteresis: float = 0.5  # the score by which a mode must beat the track's own
    label_hysteresis: float = 1.0  # and more, if its label differs

    # Looking ahead in a file.
    look_ahead: float = 0.4
    most_held: int = 24  # frames, whatever their rate
    briefest: float = 0.12  # a track that is seen for less time is never reported
    trace_above: float = -1.5  # evidence with which a new track is followed back in time
