"""Events and alerts, the subscriptions to them, and what is still to be sent to the outside."""
