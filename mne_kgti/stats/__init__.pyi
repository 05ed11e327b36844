from .averages import average, consensus
from .baseline import compare_baseline
from .comparison import Comparison
from .components import Component
from .conditions import compare_conditions
from .export import to_dataframe, to_networkx
from .groups import compare_groups, compare_interaction, correlate_score
from .repeatability import Reliability, reliability

__all__ = [
    "Comparison",
    "Component",
    "Reliability",
    "average",
    "compare_baseline",
    "compare_conditions",
    "compare_groups",
    "compare_interaction",
    "consensus",
    "correlate_score",
    "reliability",
    "to_dataframe",
    "to_networkx",
]
