"""What a robot logged and saw in each attempt. It is no part of the item's content."""
