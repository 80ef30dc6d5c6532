"""The acl runtime behind the C libraries. Its functions take the C arguments as integers."""
