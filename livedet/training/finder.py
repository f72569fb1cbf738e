"""Training all that comes before a verifier: the bank, and the classifier that names its boxes."""

from livedet.model.model import Model
from livedet.training.classifier import ClassifierTrainer
from livedet.training.settings import Settings
from livedet.training.splits import Splits
from livedet.training.svm.bank_trainer import BankTrainer


class FinderTrainer:
    def __init__(self, data: Splits, settings: Settings) -> None:
        """Learns from the training pictures."""
        self._data = data
        plan = data.plan
        self._bank = BankTrainer(data.scenes, plan, settings, data.borrowed_examples())
        self._bank.learn(data.scenes, plan.mined_scenes, plan.rounds)
        self._classifier = ClassifierTrainer(data.labels, plan.palette)
        self._classifier.learn(data.scenes, plan.example_scenes)

    def model(self, modes: int) -> Model:
        """With no verifier, and scores that are not yet calibrated."""
        return self._classifier.added_to(self._bank.model(self._bank.find_modes(modes)))

    def admit_borrowed(self) -> None:
        plan = self._data.plan
        share = self._data.borrowed_share
        scenes = self._data.borrowed_scenes()
        self._bank.admit(scenes, int(2 * share * plan.mined_scenes) + 1)
        self._classifier.learn(scenes, int(share * plan.example_scenes) + 1)
