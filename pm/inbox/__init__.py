"""Problems and news that may become orders. The inbox only proposes: it changes neither book nor code."""
