"""Questions of many kinds in plain English, from any graph. All the wordings here are model-written."""
