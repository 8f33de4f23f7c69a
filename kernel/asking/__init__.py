"""Questions that are typed in: what they name, why one gets no answer, and what stands behind each answer."""
