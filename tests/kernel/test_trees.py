"""Questions as prefix trees."""

from kernel.engine.frozen import trees


def test_one_long_answer_costs_each_other_question_a_row_and_not_a_square():
    items = [trees.Item([1, number], [[3, 4]]) for number in range(200)] + [trees.Item([2, 2], [list(range(300))])]
    assert sum(part.nbytes for part in trees.grow(items).places) < 201 * 300 * 8 * 8


def test_each_slot_knows_the_answer_tokens_before_it():
    places = trees.grow([trees.Item([1, 2], [[5, 6, 7], [5, 8, 9]]), trees.Item([1, 3], [[4]])]).places
    nothing = [-1, -1, -1]
    assert places.read().tolist() == [[nothing, [5, -1, -1], [5, 6, -1], [5, 8, -1]], [nothing] * 4]
