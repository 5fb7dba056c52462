"""From one labelled file to a task that can be handed out."""
