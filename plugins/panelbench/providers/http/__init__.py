"""What all providers share: credentials, the transport, errors, retries and pacing."""
