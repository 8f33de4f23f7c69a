"""Model-written sentences that name something and ask nothing. The search learns to find no path in them."""

from random import Random

from graphstore.evidence import Mention, Query
from kernel.questions import framed

SENTENCES = """Yesterday we talked about X for an hour, and then went home for dinner.
X was mentioned twice in the report that came out last spring.
I have never really understood why people like X so much.
The trouble with X is that nobody can agree on how to use it.
She opened the door, and X was the first thing that came to mind.
After a long delay, X finally appeared on the list.
In this chapter we look at X, and at some of its consequences.
Many of the early accounts of X turned out to be exaggerated.
X is widely known, although its origins are still unclear.
If you have any problems with X, please let us know by email.
They spent most of the afternoon reading about X in the library.
Unlike X, the other examples are small and easy to follow.
Thanks again for telling me about X, it was a great help.
According to the minutes, X came up only at the end of the meeting.
He wrote a short note on X and left it on the table.
There is much more to say about X than fits on one page.
Since 2010, interest in X has grown slowly but steadily.
To get started with X, first read the instructions carefully.
It was raining when the news about X reached the village.
Some say that X is overrated, while others could not do without it.
X and the rest were moved to another place during the night.
Our results suggest that X plays a smaller part than was thought.
The history of X begins long before anyone wrote it down.
Hello, my name is Sam and I am new to X.
Please do not confuse X with anything that we discussed before.
A number of studies have described X in considerable detail.
When X was first introduced, few people paid any attention.
This page provides a brief overview of X and related topics.
You can find X near the bottom of the second column.
Everything went well until X stopped working on Tuesday morning."""
CUTS = 3


def queries() -> list[Query]:
    """Give each sentence whole, as if it were typed as a question, and cut short at a few places after the name."""
    rng, texts = Random(0), []
    for words in map(str.split, SENTENCES.splitlines()):
        first = next(place for place, word in enumerate(words) if word.startswith("X")) + 1
        ends = rng.sample(range(first, len(words) + 1), min(CUTS, len(words) + 1 - first))
        texts += [framed(" ".join(words)), *(" ".join(words[:end]) for end in ends)]
    return [Query(text, [Mention(text.index("X"), text.index("X") + 1, [0])]) for text in texts]
