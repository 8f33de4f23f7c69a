"""This package writes a spec, checks it, and pilots it on the dev split, all before it is frozen."""
