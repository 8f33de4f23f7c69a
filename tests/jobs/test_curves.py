import math

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from jobs.ledger import curves
from jobs.ledger.curves import BLOCK

RUN = 1


@pytest.fixture
def db(db):
    """Curves need nothing of a run but its id."""
    db.connection.execute("PRAGMA foreign_keys = OFF")
    db.connection.execute("PRAGMA synchronous = OFF")
    return db


def same(points, expected):
    return np.array_equal(np.array(points).reshape(-1, 2), np.array(expected).reshape(-1, 2), equal_nan=True)


near_a_block_edge = st.sampled_from([0, 1, 2, 300, BLOCK - 1, BLOCK, BLOCK + 1, 2 * BLOCK, 2 * BLOCK + 7])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(st.sampled_from(["append", "append", "skip", "rewind"]), near_a_block_edge, st.floats())),
    near_a_block_edge,
)
def test_rows_and_blocks_give_what_was_recorded_through_any_appends_gaps_and_rewinds(db, moves, after):
    curves.rewind(db, RUN, 0, 0)
    expected, last = [], 0
    for move, count, odd in moves:
        if move == "rewind":
            curves.rewind(db, RUN, 0, count)
            expected, last = [point for point in expected if point[0] <= count], min(last, count)
            continue
        if move == "append":
            values = [odd if i % 100 == 0 else len(expected) + i / 7 for i in range(count)]
            curves.append(db, [RUN], ["loss"], last + 1, [[values]])
            expected += enumerate(values, last + 1)
        last += count
    expected = [point for point in expected if point[0] > after]
    assert same(curves.read(db, RUN, "loss", after), expected)
    assert same(list(zip(*curves.arrays(db, RUN, "loss", after), strict=True)), expected)


def test_a_long_curve_is_packed_however_it_arrives(db):
    for first in range(1, 1101, 100):
        curves.append(db, [RUN], ["loss"], first, [[[0.5] * 100]])
    assert db.column("SELECT last_step FROM metric_blocks") == [BLOCK, 2 * BLOCK]


def test_the_warm_up_rewinds_on_its_own_steps_and_other_runs_stay(db):
    curves.append(db, [RUN, 2], ["loss", "warmup/node_loss"], 1, [[[1.0] * 9] * 2] * 2)
    curves.append(db, [RUN], ["dev/accuracy"], 8, [[[0.5]]])
    curves.rewind(db, RUN, 6, 2)
    assert curves.last_steps(db, RUN) == {"loss": 2, "warmup/node_loss": 6}
    assert curves.last_steps(db, 2) == {"loss": 9, "warmup/node_loss": 9}
    assert curves.names(db, 3) == []


def test_plain_sql_sees_every_point_and_no_null(db):
    curves.append(db, [RUN], ["loss"], 1, [[[0.25, math.nan, math.inf, -math.inf]]])
    assert db.column("SELECT value FROM metrics ORDER BY run, name, step") == [0.25, "NaN", math.inf, -math.inf]


def test_a_run_breaks_at_its_first_value_that_is_not_finite_but_not_at_a_skipped_step(db):
    curves.append(db, [RUN], ["loss", "grad_norm"], 1, [[[2.0, 1e308], [math.inf, 1.0]]])
    assert curves.first_not_finite(db, RUN) is None
    curves.append(db, [RUN], ["gate/2", "loss"], 3, [[[0.1, math.nan], [-math.inf, math.nan]]])
    assert curves.first_not_finite(db, RUN) == ("loss", 3, -math.inf)
