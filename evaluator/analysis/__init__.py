"""What an overview paper needs, for the organizers' eyes."""
