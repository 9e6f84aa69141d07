//! How much of a server's certificate is checked, and the client's own.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};
use rustls_platform_verifier::Verifier as SystemVerifier;
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::diagnostic::{Diagnostic, Result};
use crate::warehouse::install_tls;

pub struct Tls {
    pub check: Check,
    /// The files of the client's certificate and key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

pub enum Check {
    /// The connection is encrypted, to whoever answers.
    Nothing,
    /// An authority in this file issued the certificate.
    Issuer(PathBuf),
    /// One of these did, and for this host.
    Name(Roots),
}

pub enum Roots {
    System,
    File(PathBuf),
}

impl Tls {
    pub fn connector(&self) -> Result<MakeRustlsConnect> {
        let provider = install_tls();
        let own = |file: Option<&PathBuf>, checks_name| -> Result<Arc<dyn ServerCertVerifier>> {
            let trusted = file.map(|file| certificates(file)).transpose()?;
            let algorithms = provider.signature_verification_algorithms;
            Ok(Arc::new(Verifier { trusted, checks_name, algorithms }))
        };
        let verifier = match &self.check {
            Check::Nothing => own(None, false)?,
            Check::Issuer(file) => own(Some(file), false)?,
            Check::Name(Roots::File(file)) => own(Some(file), true)?,
            Check::Name(Roots::System) => {
                Arc::new(SystemVerifier::new(Arc::clone(&provider)).map_err(Diagnostic::error)?)
            }
        };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(Diagnostic::error)?
            .dangerous()
            .with_custom_certificate_verifier(verifier);
        Ok(MakeRustlsConnect::new(match &self.identity {
            None => builder.with_no_client_auth(),
            Some((certificate, key)) => {
                let secret = PrivateKeyDer::from_pem_file(key).map_err(|error| {
                    Diagnostic::io("read", key, error).hint("give a PEM key with no passphrase")
                })?;
                (builder.with_client_auth_cert(certificates(certificate)?, secret))
                    .map_err(|error| Diagnostic::io("use", certificate, error))?
            }
        }))
    }
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    match CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(found) if found.is_empty() => {
            Err(Diagnostic::io("use", file, "it has no PEM certificate"))
        }
        read => read.map_err(|error| Diagnostic::io("read", file, error)),
    }
}

#[derive(Debug)]
struct Verifier {
    /// Without any, nothing is checked.
    trusted: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    /// A signature proves nothing of a certificate that nobody vouches for, and checking it would
    /// refuse the first-version certificates that many servers still have.
    fn signature(
        &self,
        verify: impl FnOnce() -> Result<HandshakeSignatureValid, Error>,
    ) -> Result<HandshakeSignatureValid, Error> {
        if self.trusted.is_some() { verify() } else { Ok(HandshakeSignatureValid::assertion()) }
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(trusted) = &self.trusted else { return Ok(ServerCertVerified::assertion()) };
        let (parsed, mut roots) = (ParsedCertificate::try_from(presented)?, RootCertStore::empty());
        roots.add_parsable_certificates(trusted.iter().cloned());
        let all = self.algorithms.all;
        match verify_server_cert_signed_by_trust_anchor(&parsed, &roots, intermediates, now, all) {
            // A self-signed certificate that is itself trusted is refused for being an authority's.
            Err(Error::InvalidCertificate(CertificateError::Other(_)))
                if trusted.contains(presented) => {}
            verdict => verdict?,
        }
        if self.checks_name {
            verify_server_name(&parsed, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.signature(|| verify_tls12_signature(message, certificate, signed, &self.algorithms))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.signature(|| verify_tls13_signature(message, certificate, signed, &self.algorithms))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
