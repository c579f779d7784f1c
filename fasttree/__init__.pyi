from . import datasets as datasets
from .api.scanning import gain_scores as gain_scores
from .api.scanning import scan as scan
from .api.scanning import scan_pairs as scan_pairs
from .data.dataset import Dataset as Dataset
from .errors import InputError as InputError
from .errors import Notice as Notice
from .estimators.classifiers import C45Classifier as C45Classifier
from .estimators.classifiers import CARTClassifier as CARTClassifier
from .estimators.classifiers import ID3Classifier as ID3Classifier
from .estimators.regressors import CARTRegressor as CARTRegressor
from .estimators.selector import SelectByInformation as SelectByInformation
from .estimators.self_tuning import TreeClassifier as TreeClassifier
from .estimators.self_tuning import TreeRegressor as TreeRegressor
from .io.reading import read_table as read_table
from .model import Tree as Tree
from .model import load as load
from .scores.metrics import conditional_entropy as conditional_entropy
from .scores.metrics import entropy as entropy
from .scores.metrics import gain_ratio as gain_ratio
from .scores.metrics import gini as gini
from .scores.metrics import gini_index as gini_index
from .scores.metrics import information_gain as information_gain
from .scores.metrics import split_info as split_info
from .scores.scan import Scan as Scan

__version__: str
