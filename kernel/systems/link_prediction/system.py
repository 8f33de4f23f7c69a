from collections.abc import Callable

from kernel.orders import Emit, WorkOrder
from kernel.predictions import Ranks
from kernel.specs.spec import ArmTraits
from kernel.systems.link_prediction.options import LinkOptions
from kernel.systems.system import System
from kernel.tasks.links import LinkPrediction


class LinkPredictor(System):
    form = LinkPrediction.form
    mechanism = "propagation"
    makes = Ranks
    Options = LinkOptions

    def traits(self, options: LinkOptions) -> ArmTraits:
        return ArmTraits(trains=True, supervision="which nodes are answers")

    def run(self, order: WorkOrder, emit: Emit, stopping: Callable[[], bool]) -> None:
        from kernel.systems.link_prediction import runner

        runner.run(order, emit, stopping)
