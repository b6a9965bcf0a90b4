"""For `robocorp.vault`: set RC_VAULT_SECRET_MANAGER=worktray.adapters.robocorp_vault.Adapter."""

from robocorp.vault import RobocorpVaultError, SecretContainer
from robocorp.vault._adapters import BaseSecretManager

from worktray.adapters.vault import Vault


class Adapter(Vault, BaseSecretManager):
    secret_class, error_class = SecretContainer, RobocorpVaultError
