/*
 * libnats, loaded on first use. Linked, it and OpenSSL would add their start-up time and memory to
 * every command, and to every gateway without a fleet.
 */
#pragma once

#include <nats/nats.h>

#define SG_NATS_CALLS(X)                                                                           \
    X(nats_GetLastError)                                                                           \
    X(natsStatus_GetText)                                                                          \
    X(natsOptions_Create)                                                                          \
    X(natsOptions_Destroy)                                                                         \
    X(natsOptions_SetURL)                                                                          \
    X(natsOptions_SetName)                                                                         \
    X(natsOptions_SetUserInfo)                                                                     \
    X(natsOptions_SetSecure)                                                                       \
    X(natsOptions_SetCATrustedCertificates)                                                        \
    X(natsOptions_SetCertificatesChain)                                                            \
    X(natsOptions_SetExpectedHostname)                                                             \
    X(natsOptions_SetTimeout)                                                                      \
    X(natsOptions_SetWriteDeadline)                                                                \
    X(natsOptions_SetPingInterval)                                                                 \
    X(natsOptions_SetMaxPingsOut)                                                                  \
    X(natsOptions_SetAllowReconnect)                                                               \
    X(natsOptions_SetIgnoreDiscoveredServers)                                                      \
    X(natsOptions_SetFailRequestsOnDisconnect)                                                     \
    X(natsOptions_SetMaxPendingMsgs)                                                               \
    X(natsOptions_SetSendAsap)                                                                     \
    X(natsOptions_SetCustomInboxPrefix)                                                            \
    X(natsOptions_SetErrorHandler)                                                                 \
    X(natsConnection_Connect)                                                                      \
    X(natsConnection_Destroy)                                                                      \
    X(natsConnection_FlushTimeout)                                                                 \
    X(natsConnection_IsClosed)                                                                     \
    X(natsConnection_GetLastError)                                                                 \
    X(natsConnection_Subscribe)                                                                    \
    X(natsConnection_JetStream)                                                                    \
    X(natsSubscription_SetOnCompleteCB)                                                            \
    X(natsSubscription_NextMsg)                                                                    \
    X(natsSubscription_SetPendingLimits)                                                           \
    X(natsSubscription_GetConsumerInfo)                                                            \
    X(natsSubscription_Unsubscribe)                                                                \
    X(natsSubscription_Destroy)                                                                    \
    X(natsMsg_GetSubject)                                                                          \
    X(natsMsg_GetData)                                                                             \
    X(natsMsg_GetDataLength)                                                                       \
    X(natsMsg_GetMetaData)                                                                         \
    X(natsMsg_Destroy)                                                                             \
    X(natsMsgHeader_Get)                                                                           \
    X(jsMsgMetaData_Destroy)                                                                       \
    X(jsOptions_Init)                                                                              \
    X(jsSubOptions_Init)                                                                           \
    X(jsStreamConfig_Init)                                                                         \
    X(jsStreamInfo_Destroy)                                                                        \
    X(jsConsumerInfo_Destroy)                                                                      \
    X(jsCtx_Destroy)                                                                               \
    X(js_AddStream)                                                                                \
    X(js_GetStreamInfo)                                                                            \
    X(js_SubscribeSync)                                                                            \
    X(js_Publish)                                                                                  \
    X(js_CreateKeyValue)                                                                           \
    X(kvStore_Destroy)

/* The library's functions under their own names: sg_nats.js_Publish(...). */
extern struct sg_nats {
#define X(name) __typeof__(name) *(name);
    SG_NATS_CALLS(X)
#undef X
} sg_nats;

/* Fills sg_nats. Call it before any thread uses that. */
int sg_nats_load(void);
