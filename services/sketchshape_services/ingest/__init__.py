"""Changes as durable jobs: accepted by a gateway, prepared by workers, committed by one writer."""
