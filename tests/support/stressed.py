"""A model of each engine, and a table on which to strain them."""

import numpy as np

import hornbeam as hb


def models(n_jobs):
    return {
        "tree": hb.DecisionTreeClassifier(n_jobs=n_jobs),
        "regressor": hb.DecisionTreeRegressor(n_jobs=n_jobs),
        "forest": hb.RandomForestClassifier(3, random_state=0, n_jobs=n_jobs),
        "extra trees": hb.ExtraTreesClassifier(3, random_state=0, n_jobs=n_jobs),
        "C4.5": hb.C45Classifier(n_jobs=n_jobs),
        "CV tree": hb.DecisionTreeClassifierCV(cv=2, n_jobs=n_jobs),
    }


KINDS = list(models(1))


def table(n_rows, seed=0):
    """Five columns, some blanks, and three noisy classes."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 5))
    y = np.digitize(X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=n_rows) / 2, [-0.5, 0.5])
    X[rng.random(n_rows) < 0.1, 1] = np.nan
    return X, y


def answers(model, X):
    """The leaves and the predictions, bit for bit."""
    predict = getattr(model, "predict_proba", model.predict)
    return model.apply(X).tobytes(), predict(X).tobytes()
