from .averages import average, consensus
from .baseline import compare_baseline
from .chance import compare_chance
from .comparison import Comparison
from .components import Component
from .conditions import compare_conditions
from .confounds import compare_recordings, describe_recordings
from .export import to_dataframe, to_networkx
from .groups import compare_groups, compare_interaction, correlate_score
from .ranking import rank_nodes
from .repeatability import Reliability, reliability

__all__ = [
    "Comparison",
    "Component",
    "Reliability",
    "average",
    "compare_baseline",
    "compare_chance",
    "compare_conditions",
    "compare_groups",
    "compare_interaction",
    "compare_recordings",
    "consensus",
    "correlate_score",
    "describe_recordings",
    "rank_nodes",
    "reliability",
    "to_dataframe",
    "to_networkx",
]
