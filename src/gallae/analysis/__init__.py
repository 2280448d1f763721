"""From a text to a Document of sentences, tokens, entities and phrases."""
