"""This module lists the relations among concepts, with the kinds of node that each may join.

The data files use these names.
"""

from graphstore.records import CONTRADICTS, Relation

MENTAL = ("construct", "trait", "condition", "effect")
COGNITIVE = (*MENTAL, "task", "theory", "brain structure", "term")  # a term is a class of a public ontology
SYSTEM, FAULT = ("system concept",), ("fault",)

KIND_OF = Relation("is a kind of", "has the subtype", COGNITIVE, COGNITIVE, hierarchy=True)
PART_OF = Relation("is part of", "has the part", COGNITIVE + SYSTEM, COGNITIVE + SYSTEM, hierarchy=True)
MEASURES = Relation("measures", "is measured by", ("task",), (*MENTAL, "term"))
LENS_ON = Relation("is a lens on", "is seen through", ("lens",), MENTAL)
QUALIFIED_BY = Relation("is qualified by", "qualifies", ("lens",), ("claim",))
ANALOGOUS = Relation("is loosely analogous to", "is a loose analogy for", MENTAL, SYSTEM)

# Their tails are nodes of the machine, by key, and are left out on a machine that lacks them.
TIES = (
    Relation(
        "is implemented by", "implements", SYSTEM, ("package", "binary", "unit", "mount", "firmware", "boot loader")
    ),
    Relation("is tuned in", "tunes", SYSTEM, ("config file",)),
)

BY_NAME = {
    relation.name: relation
    for relation in (
        KIND_OF,
        PART_OF,
        MEASURES,
        LENS_ON,
        QUALIFIED_BY,
        CONTRADICTS,
        *TIES,
        Relation("draws on", "is drawn on by", MENTAL, MENTAL),
        Relation("helps", "is helped by", MENTAL, MENTAL),
        Relation("impairs", "is impaired by", MENTAL, MENTAL),
        Relation("correlates with", "is a correlate of", MENTAL, MENTAL),
        Relation("contrasts with", "is contrasted with", MENTAL, MENTAL),
        Relation("involves", "is involved in", MENTAL, ("brain structure",)),
        Relation("is an effect in", "shows the effect", ("effect",), MENTAL),
        Relation("is a theory of", "is the subject of", ("theory",), MENTAL),
        Relation("rivals", "is rivalled by", ("theory",), ("theory",), contradiction=True),
        Relation("is about", "has the claim", ("claim",), COGNITIVE),
        Relation("comes before", "comes after", SYSTEM, SYSTEM, hierarchy=True),
        Relation("relies on", "is relied on by", SYSTEM, SYSTEM),
        Relation("disrupts", "is disrupted by", FAULT, SYSTEM),
        Relation("can cause", "can be caused by", FAULT, FAULT),
    )
}
