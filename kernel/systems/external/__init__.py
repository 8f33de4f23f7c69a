"""Systems that kg can only ask: a user's own Python function, and a model behind an OpenAI-compatible endpoint.

Neither trains. Each request may be slow or cost money, so every response is kept as it comes, and a request that fails
fails its run and is never scored.
"""
