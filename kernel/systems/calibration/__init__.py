"""Rules whose right verdict is known, as a system: a design that cannot tell them apart cannot judge a real model."""
