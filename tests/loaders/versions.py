import sklearn

#: From this release, sigmoid calibration reads the logit of a rounded and clipped probability.
CALIBRATES_LOGITS = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 10)
