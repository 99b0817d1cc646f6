"""The public interface: thin objects that hand each job to a layer below."""
