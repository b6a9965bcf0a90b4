"""Business calendars: time zones, holidays, opening hours, rates and cron lines."""
