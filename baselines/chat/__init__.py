"""Chat models, on a server or on this machine, as classifiers and as paraphrasers."""
