"""mRMR and CMIM from their definitions, on lists of hashable values."""

from collections import Counter

from tests.reference.scores import entropy_of, first_best


def joint(*columns):
    return entropy_of(list(Counter(zip(*columns, strict=True)).values()))


def information(x, y, *given):
    return (
        joint(x, *given) + joint(y, *given) - joint(x, y, *given) - (joint(*given) if given else 0)
    )


def pick(columns, y, method, k):
    picked = []

    def merit(j):
        x, earlier = columns[j], [columns[i] for i in picked]
        if method == "cmim":
            return min([information(x, y), *(information(x, y, other) for other in earlier)])
        return information(x, y) - sum(information(x, other) / len(earlier) for other in earlier)

    while len(picked) < k:
        picked.append(first_best([j for j in range(len(columns)) if j not in picked], merit, 1e-11))
    return picked
