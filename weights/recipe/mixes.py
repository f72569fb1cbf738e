"""How often a composed scene has each thing in it."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Mix:
    upright: float  # of people; the others are turned any way
    gloved: float  # of people
    with_arms: float  # of portraits, whose torso gets two of them
    signing_weight: float  # how many times as often signing footage is drawn
    pasted: tuple[float, float, float]  # the odds of 0, 1 and 2 more hands beside a photo's own
    rendered: float  # of pasted hands
    turned_away: float  # of pasted photos of hands, which are squashed as if seen at a slant
    bystander: float  # of scenes: a small whole person
    poster: float  # of scenes: a whole photo, so small that its torsos are the size of hands
    coloured_light: float  # of scenes
    grey: float  # of the scenes in white light


BROAD = Mix(
    upright=0.65,
    gloved=0.08,
    with_arms=0,
    signing_weight=1,
    pasted=(0.55, 0.33, 0.12),
    rendered=0.35,
    turned_away=0,
    bystander=0.2,
    poster=0,
    coloured_light=0.2,
    grey=0.22,
)
# More of what a model of the broad mix gets wrong: thin hands, grey pictures, and torsos.
HARD = Mix(
    upright=0.55,
    gloved=0.11,
    with_arms=0.6,
    signing_weight=3,
    pasted=(0.4, 0.4, 0.2),
    rendered=0.5,
    turned_away=0.3,
    bystander=0.3,
    poster=0.25,
    coloured_light=0.08,
    grey=0.3,
)
